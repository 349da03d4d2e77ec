"""What a scenario may say, and the bundled ones."""
