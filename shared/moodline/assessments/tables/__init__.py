"""Tables of HamD and YMRS ratings, as clinics and REDCap write them."""
