scripts/check-install
