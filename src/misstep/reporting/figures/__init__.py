"""What all figures share: their style, the layout of their panels, and the marks that show estimates."""
