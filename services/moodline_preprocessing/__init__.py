"""The preprocessing service: decrypts, decodes, declips and detects speech. It also manages keys and objects."""
