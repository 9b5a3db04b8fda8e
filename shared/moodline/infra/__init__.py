"""Technical services that know no business rule."""
