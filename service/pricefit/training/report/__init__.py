"""What a job says about the model that it trained."""
