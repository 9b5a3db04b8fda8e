"""The records service: the staff's pages and REST API. It holds no key that decrypts a recording."""
