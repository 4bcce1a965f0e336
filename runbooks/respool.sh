#!/usr/bin/env bash
# Respool's runbooks for a shell. Needs curl 7.84 or later, and jq.
#
#   respool.sh rewind-failed ERROR_TEXT REASON [--dry-run]
#   respool.sh triage
#   respool.sh rewind FILTER_JSON REASON OPTIONS_JSON [--dry-run]
#   respool.sh steps INSTANCE_ID
#   respool.sh replay INSTANCE_ID
#   respool.sh verify
#   respool.sh export INSTANCE_ID FILE
#   respool.sh import FILE
#   respool.sh retention [--dry-run]
#   respool.sh scan TABLE DRIVER [PARAMETERS_JSON]
#
# RESPOOL_URL       the app, such as https://NAME.azurewebsites.net/api
# RESPOOL_KEY       its function key
# RESPOOL_TASK_HUB  the hub; a rewind needs it once any hub is attached
#
# Results go to standard output as JSON, and progress to standard error. Exits 1 if the job fails, 2 on misuse.
set -euo pipefail

attempts=8

die() {
  printf '%s\n' "$1" >&2
  exit "${2:-1}"
}

usage() { die "$(sed -n '4,17s/^# \{0,1\}//p' "$0")" 2; }

encode() { jq -rn --arg text "$1" '$text | @uri'; }

# call METHOD PATH?QUERY [JSON | @FILE]: sets $reply. Every try has the same Idempotency-Key, so a change is made once.
call() {
  local method=$1 address=${url%/}/$2 body=${3:-} once output status pause attempt
  once=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  local options=(--silent --show-error --globoff --max-time 150 --request "$method")
  [[ $method == GET ]] || options+=(--header "Idempotency-Key: $once" --header 'Content-Type: application/json' --data-binary "$body")
  [[ -z ${RESPOOL_TASK_HUB:-} ]] || address+="&taskHub=$(encode "$RESPOOL_TASK_HUB")"

  for ((attempt = 1; ; attempt++)); do
    # The key comes by a pipe, since other users can read a command line.
    output=$(printf 'x-functions-key: %s\n' "${RESPOOL_KEY:-}" |
      curl "${options[@]}" --header @- --write-out '\n%{http_code} %header{retry-after}' "$address") || output=$'\n000'
    reply=${output%$'\n'*}
    read -r status pause <<<"${output##*$'\n'}"
    case $status in
      2??) return ;;
      401) die "The app refused the key. Check RESPOOL_KEY." ;;
      000 | 408 | 429 | 5??) ((attempt < attempts)) || break ;;
      *) break ;;
    esac
    [[ $pause =~ ^[0-9]+$ ]] || pause=$((2 ** (attempt - 1)))
    echo "No answer, or passing trouble (status $status). Trying again in $pause s." >&2
    sleep "$pause"
  done
  die "$(jq -er '.error | select(.) | "\(.message) \(.remedy)"' <<<"$reply" 2>/dev/null || echo "The call failed with status $status.")"
}

# run_scan ROUTE BODY: starts a scan and waits for its end. Sets $scan and $scan_id, and fails unless it completed.
run_scan() {
  call POST "$1?wait=20" "$2"
  scan_id=$(jq -r .id <<<"$reply")
  while jq -e '.state == "running" or .state == "stalled"' <<<"$reply" >/dev/null; do
    jq -r '"Scan \(.id) is \(.state): \(.rows) rows, \(.steps.open) steps open."' <<<"$reply" >&2
    call GET "scans/$scan_id?wait=20"
  done
  scan=$reply
  jq -e '.state == "completed"' <<<"$scan" >/dev/null ||
    die "$(jq -r '"Scan \(.id) ended as \(.state). \(.failures | map(.error) | unique | join(" "))"' <<<"$scan")"
}

# print_pages PATH?QUERY JQ_FILTER
print_pages() {
  local token=
  while :; do
    call GET "$1${token:+&continuationToken=$token}"
    jq -c "$2" <<<"$reply"
    token=$(jq -r '.continuationToken // "" | @uri' <<<"$reply")
    [[ -n $token ]] || break
  done
}

print_results() { print_pages "scans/$scan_id/results?top=1000" ".results[] | $1"; }

need_object() { jq -en --argjson given "$2" '$given | type == "object"' >/dev/null 2>&1 || die "The $1 must be a JSON object." 2; }

# A dry run comes first, and the real run is tied to it, so only what was listed is rewound.
rewind() {
  local shown='{instanceId, outcome, operationId, message} | del(.[] | nulls)' planned fields options
  need_object filter "$1"
  need_object options "$3"
  fields=$(jq -cn --argjson filter "$1" --arg reason "$2" '{filter: $filter, reason: $reason, dryRun: true}')
  # The options go in as text, since jq would round a long number. Ours come last, so they stay a dry run.
  options=$(jq -n --argjson given "$3" 'if $given == {} then 0 else 1 end')
  [[ $options == 0 ]] || fields="${3%\}*},${fields#\{}"
  run_scan rewinds "$fields"
  planned=$(jq '.counters.planned // 0' <<<"$scan")
  echo "Instances to rewind: $planned." >&2
  if [[ -n ${4:-} || $planned == 0 ]]; then
    print_results "$shown"
    return
  fi
  print_results "select(.outcome != \"planned\") | $shown"

  run_scan rewinds "$(jq -n --arg id "$scan_id" --arg reason "$2" '{fromScan: $id, reason: $reason}')"
  print_results "$shown"
  echo "Rewound: $(jq '.counters.rewound // 0' <<<"$scan"). To take it back: POST scans/$scan_id/undo" >&2
  jq -e '(.counters.failed // 0) == 0' <<<"$scan" >/dev/null || die "Some rewinds failed."
}

rewind_failed() { rewind "$(jq -n --arg error "$1" '{runtimeStatus: ["Failed"], errorContains: $error}')" "$2" '{}' "${3:-}"; }

triage() {
  run_scan triage '{}'
  print_results .
}

verify() {
  local named
  named=$(print_pages "verdicts?top=100" '.verdicts[] | select(.outcome != "fits" and .outcome != "gone")') || exit
  [[ -z $named ]] || printf '%s\n' "$named"
  jq -se 'all(.outcome == "version-waits")' <<<"$named" >/dev/null || die "Some instances would fail, or could not be read."
}

export_family() {
  call GET "instances/-/export?instanceId=$(encode "$1")"
  (umask 077 && set -o noclobber && printf '%s\n' "$reply" >"$2") || die "The export was not written."
  echo "The file holds every input, result and error in full. Keep it as safe as the hub itself." >&2
}

import_family() {
  [[ -r $1 ]] || die "Cannot read $1." 2
  call POST "imports?wait=20" "@$1"
  while jq -e '.state == "running"' <<<"$reply" >/dev/null; do call GET "operations/$(jq -r .id <<<"$reply")?wait=20"; done
  jq -c . <<<"$reply"
  jq -e '.state == "succeeded"' <<<"$reply" >/dev/null || die "$(jq -r .error.message <<<"$reply")"
}

retention() {
  run_scan retention "{\"dryRun\": $1}"
  print_results .
  jq -r '"Expired: \(.counters.instancesExpired // 0). Deleted: \(.counters.instancesDeleted // 0)."' <<<"$scan" >&2
}

replay() {
  call POST "instances/-/replay?instanceId=$(encode "$1")" '{}'
  jq -c . <<<"$reply"
  jq -e '.mismatch == null' <<<"$reply" >/dev/null || die "The code no longer fits the history."
}

scan() {
  jq -n --argjson parameters "${3:-null}" 0 >/dev/null 2>&1 || die "The parameters are not JSON." 2
  local fields
  fields=$(jq -cn --arg table "$1" --arg driver "$2" '{table: $table, driver: $driver}')
  # The parameters go in as text, since jq would round a long number.
  run_scan scans "${fields%\}},\"parameters\":${3:-null}}"
  jq -c . <<<"$scan"
}

command -v curl >/dev/null && command -v jq >/dev/null || die "This needs curl and jq." 2
url=${RESPOOL_URL:-http://127.0.0.1:7071/api}
[[ ${url%/} == *://*/* ]] || url=${url%/}/api
# With an argument missing, --dry-run would be taken for the reason, and the run would be real.
for argument in "${@:2:2}"; do
  [[ -n $argument && $argument != -* || ${1:-} =~ ^(replay|steps|export|retention)$ ]] || die "An argument is empty, or a flag stands in its place: '$argument'" 2
done
case "${1:-}/$#/${4:-}" in
  rewind-failed/3/ | rewind-failed/4/--dry-run) rewind_failed "${@:2}" ;;
  rewind/4/*) rewind "${@:2}" ;;
  rewind/5/*) [[ $5 == --dry-run ]] || usage; rewind "${@:2}" ;;
  triage/1/) triage ;;
  steps/2/) print_pages "instances/-/steps?instanceId=$(encode "$2")" '.steps[]' ;;
  verify/1/) verify ;;
  export/3/) export_family "$2" "$3" ;;
  import/2/) import_family "$2" ;;
  retention/1/) retention false ;;
  retention/2/) [[ $2 == --dry-run ]] || usage; retention true ;;
  replay/2/) replay "$2" ;;
  scan/[34]/*) scan "${@:2}" ;;
  *) usage ;;
esac
