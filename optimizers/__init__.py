"""Values and costs in, decisions out."""
