# From a file to a stored model and its predictions, and from two tables to their links.
# Run it in a copy of examples/data, whose files are model-written and model-labelled.
set -e

run() {
    printf '\n$ %s\n' "$*"
    "$@"
}

echo "Learn which team each support ticket is for."
run head -4 tickets.csv
run strkern train tickets.csv -o model.strkern
run strkern predict model.strkern new.csv --ids --keep text

printf '\nFind the firms that are in both of two tables.\n'
run strkern link crm.csv billing.csv -o links.csv
run cut -d, -f1-3 links.csv

printf '\nThese files are in %s, where the examples of the manual run.\n' "$PWD"
