"""Size and share of wallet: from the tables, through the models, to what users act on."""
