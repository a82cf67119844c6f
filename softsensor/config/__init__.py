"""The settings, validated once."""
