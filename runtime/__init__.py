"""Hand-written C that ships in every bundle."""
