"""The mathematics, on arrays with leading batch axes. No pandas here."""
