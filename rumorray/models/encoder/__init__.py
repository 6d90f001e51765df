"""Fine-tuning BERT, RoBERTa, DistilBERT, XLNet or any other Hugging Face encoder."""
