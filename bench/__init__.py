"""The C harness that runs on the target, and the comparisons with peers."""
