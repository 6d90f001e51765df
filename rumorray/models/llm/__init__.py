"""An instruction-tuned language model, asked about each post and never trained."""
