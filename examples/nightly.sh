#!/bin/sh
# Retrains a model each night, on the server at METAGATE_SERVER or else on a local store.
#
#   python examples/simulate.py > prices.csv
#   examples/nightly.sh nightly prices.csv
#
# The request id is the model and the date, so a scheduler may retry: a second run
# returns the first one's version, and is refused if the data has changed.
set -u
model=${1:?usage: nightly.sh MODEL FILE...}
shift

metagate train "$@" --model "$model" --cost-bps 5 \
  --request-id "$model-$(date -u +%F)" --require-promotion
status=$?

case $status in
  0) metagate report --model "$model" --out "$model.html" || exit ;;
  3) echo "Alert: tonight's $model did not go live; whatever was live still is." >&2 ;;
  *) echo "Alert: training $model failed." >&2 ;;
esac
exit $status
