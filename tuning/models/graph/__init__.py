"""A model as a graph of a few plain operations, with all its sizes fixed."""
