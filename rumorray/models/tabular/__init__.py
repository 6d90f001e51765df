"""An encoder with numeric and categorical features beside the text (Asatya at CheckThat! 2022)."""
