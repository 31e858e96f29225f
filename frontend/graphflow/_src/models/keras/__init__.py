"""The files of every Keras from 2.0 to 3, as models for inference."""
