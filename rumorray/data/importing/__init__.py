"""Tables of posts as users have them: reading them, making a dataset of them, and writing them back."""
