"""The web page that shows runs, past and live."""
