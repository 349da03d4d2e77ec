"""What customers hold or spend elsewhere, after Du, Kamakura and Mela (2007)."""
