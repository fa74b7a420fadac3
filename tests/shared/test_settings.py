import pytest

from mien_shared.infra.settings import Settings, SettingsError


def test_empty_variables_are_unset():
    settings = Settings.from_environment({"MIEN_KAFKA_BROKERS": "", "MIEN_POLICY_INTERVAL": " "})
    assert (settings.mode, settings.policy_interval) == ("embedded", 5)


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"MIEN_KAFKA_BROKERS": "k:9092"}, "MIEN_MONGO_URL and MIEN_REDIS_URL"),
        ({"MIEN_MONGO_URL": "mongodb://u:hunter2@m", "MIEN_REDIS_URL": "redis://r"}, "MIEN_KAFKA"),
        ({"MIEN_KAFKA_BROKERS": "kafka://k"}, "MIEN_KAFKA_BROKERS: must be host:port"),
        ({"MIEN_POLICY_INTERVAL": "-1"}, "MIEN_POLICY_INTERVAL"),
        ({"MIEN_POLICY_INTERVAL": "nan"}, "MIEN_POLICY_INTERVAL"),
        ({"MIEN_ALLOWED_ORIGINS": "localhost:3000"}, "MIEN_ALLOWED_ORIGINS"),
        ({"MIEN_ADMIN_KEY": "hunter2é"}, "MIEN_ADMIN_KEY"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is_shown(variables, named):
    with pytest.raises(SettingsError, match=named) as raised:
        Settings.from_environment(variables)
    assert "hunter2" not in str(raised.value)
