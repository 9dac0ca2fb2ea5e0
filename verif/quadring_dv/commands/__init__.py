"""The commands of `quadring-dv`, which join the runner, the sign-off and the reports."""
