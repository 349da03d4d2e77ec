"""Control groups, their results, and an approved plan against what happened."""
