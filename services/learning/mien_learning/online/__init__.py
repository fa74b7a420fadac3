"""The learner that fits which trait values earn reward, one vote at a time."""
