"""From a unit's records to its report, without files or a clock."""
