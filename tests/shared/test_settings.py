"""Settings come from the given variables alone, and an error names its variable."""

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


def test_only_the_given_variables_are_read(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("MIEN_LOG_FORMAT=json")
    monkeypatch.setenv("MIEN_LOG_FORMAT", "json")
    near_misses = dict.fromkeys(("log_format", "mien_log_format", "MIEN_log_format"), "json")
    assert Settings().log_format == Settings.from_environment(near_misses).log_format == "text"


def test_lists_are_split_on_commas_and_a_secret_may_be_in_a_file(tmp_path):
    (tmp_path / "key").write_text("secret\n")
    variables = {
        "MIEN_ALLOWED_ORIGINS": "https://a.test, https://b.test",
        "MIEN_ADMIN_KEY_FILE": str(tmp_path / "key"),
        "MIEN_URL": "not a setting of the server's",
    }
    settings = Settings.from_environment(variables)
    assert settings.allowed_origins == ("https://a.test", "https://b.test")
    assert settings.admin_key.get_secret_value() == "secret"
    with pytest.raises(SettingsError, match="MIEN_ADMIN_KEY and MIEN_ADMIN_KEY_FILE are both set"):
        Settings.from_environment(variables | {"MIEN_ADMIN_KEY": "other"})
