# Prints two lines for each function that calls.c logged: its name, and its FILE:LINE.
grep '^0x' "$VERIDOR_WATCH_LOG" | cut -d' ' -f2- | sort -u | while read -r module; do
  grep -F " $module" "$VERIDOR_WATCH_LOG" | cut -d' ' -f1 | sort -u | addr2line --functions --demangle --exe="$module"
done
