# shellcheck shell=bash
# What contrib/demo, contrib/check and .ci/run share: builds, test runs, and a table of results.
# Source it from the top of the tree.

top=$PWD
work=$top/_build-check
# Lines of "PASSED FAILED SKIPPED SECONDS CPU_SECONDS NAME".
results=$work/results

heading() {
    printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
}

# step NAME COMMAND...: runs it, and records its result and time. It counts as one test, unless it
# sets passed, failed and skipped. A runner that broke down, or ran nothing, has failed.
step() (
    name=$1 began=$SECONDS passed='' failed=0 skipped=0
    shift
    "$@"
    status=$?
    : "${passed:=$((status == 0))}"
    ((failed > 0 || (status == 0 && passed > 0))) || failed=1
    # These two fields are the user and system time of the children that have ended.
    read -r -a stat </proc/self/stat
    cpu=$(((stat[15] + stat[16]) / $(getconf CLK_TCK)))
    echo "$passed $failed $skipped $((SECONDS - began)) $cpu $name" >>"$results"
    ((failed == 0))
)

# Prints the folder with the source of the installed Slurm.
slurm_source() {
    if [ -n "${SLURM_SOURCE-}" ]; then echo "$SLURM_SOURCE"; else "$top/contrib/slurm-source"; fi
}

make_configure() {
    local output
    output=$(autoreconf --install 2>&1) || { echo "$output" >&2 && false; }
}

# build FOLDER CONFIGURE_OPTION...: configures, builds and installs into FOLDER/prefix.
build() {
    local folder=$1
    shift
    if [ -e "$top/config.status" ]; then
        echo "The tests build in a folder of their own: run 'make distclean' first." >&2
        return 1
    fi
    # make would keep objects that were built for another Slurm, or with other flags.
    [ "$(cat "$folder/options" 2>/dev/null)" = "$*" ] || rm -rf "$folder"
    rm -rf "$folder/prefix"
    mkdir -p "$folder" && echo "$*" >"$folder/options" &&
        (cd "$folder" && "$top/configure" --quiet --prefix="$folder/prefix" "$@") &&
        make -s --no-print-directory -C "$folder" -j"$(nproc)" install >"$folder/make.log"
}

# unit_tests FOLDER, as a step
unit_tests() {
    local status lines
    find "$1" -name 'unit.log' -delete
    CRITERION_ENABLE_TAP=1 make -s --no-print-directory -C "$1" -j"$(nproc)" check 2>&1 |
        grep -E '^(PASS|FAIL|SKIP|ERROR):|error|undefined'
    status=${PIPESTATUS[0]}
    lines=$(find "$1" -name unit.log -exec cat {} +)
    skipped=$(grep -c '^ok .*# SKIP' <<<"$lines")
    passed=$(($(grep -c '^ok ' <<<"$lines") - skipped))
    failed=$(grep -c '^not ok ' <<<"$lines")
    grep -A 8 '^not ok ' <<<"$lines"
    grep '^ok .*# SKIP' <<<"$lines"
    return "$status"
}

# unpack_promtool FOLDER. Debian ships it with the Prometheus server, which is not wanted.
unpack_promtool() (
    command -v promtool >/dev/null || [ -x "$1/promtool" ] && exit 0
    mkdir -p "$1" && cd "$1" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download prometheus || exit
    dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components=3 ./usr/bin/promtool
    rm prometheus_*.deb
    [ -x promtool ]
)

# cluster_tests FOLDER PYTEST_ARGUMENT..., as a step
cluster_tests() {
    local folder=$1 status sudo=()
    shift
    if [ "$(id -u)" -ne 0 ]; then
        echo "These make network namespaces and switch users, so they run under sudo."
        sudo=(sudo)
    fi
    # Some tests open a thousand connections, and sudo allows 1024 files. A cluster mostly waits,
    # so three share each core.
    "${sudo[@]}" env PATH="$PATH:/usr/sbin:/sbin:$work/tools" prlimit --nofile=4096: \
        /usr/bin/python3 -B -m pytest -p no:cacheprovider -q -ra --durations=5 \
        -n $((3 * $(nproc))) --dist=loadfile --prefix="$folder/prefix" "$@" |
        tee "$folder/pytest.log"
    status=${PIPESTATUS[0]}
    passed=$(pytest_count "$folder" passed)
    failed=$(($(pytest_count "$folder" failed) + $(pytest_count "$folder" error)))
    skipped=$(pytest_count "$folder" skipped)
    return "$status"
}

pytest_count() {
    tail -n 1 "$1/pytest.log" | grep -oP "\d+(?= $2)" || echo 0
}

# Prints each step and the total, and fails if anything did.
summarize() {
    heading Results
    awk 'BEGIN { printf "%-6s %7s %7s\n", "", "seconds", "CPU" } {
        name = $0; sub(/^[0-9]+ [0-9]+ [0-9]+ [0-9]+ [0-9]+ /, "", name)
        printf "%-6s %7d %7d  %s (%d of %d)\n", $2 ? "FAILED" : "ok", $4, $5, name, $1, $1 + $2 + $3
        passed += $1; failed += $2; skipped += $3
    } END {
        printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
        exit failed > 0
    }' "$results"
}
