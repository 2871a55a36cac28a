"""From sample moments to estimates."""
