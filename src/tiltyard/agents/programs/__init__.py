"""Programs that run in hosts. Tiltyard reads them as files, and never imports them."""
