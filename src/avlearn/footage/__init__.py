"""Finding the clips that share footage, whatever their names, size or encoding."""
