"""The selection paper's own model (Eqs. 2-11), and the models that it is compared with."""
