# Debian's archive leaves out the data of libxml2's main test suite. These are the tests that remain, reported as TAP.
cd doc/examples
check() {
    local program=$1 expected=$2
    shift 2
    if "$OUT/$program" "$@" >"$TMPDIR/printed" && { [ "$expected" = - ] || cmp -s "$TMPDIR/printed" "$expected"; }; then
        echo "ok - $program"
    else
        echo "not ok - $program"
        failed=1
    fi
}
check testdict -
check io1 io1.res
check io2 io2.res
check parse1 - test1.xml
check parse2 - test2.xml
check parse3 -
check parse4 - test3.xml
check reader1 reader1.res test2.xml
check reader2 reader1.res test2.xml
check reader3 reader3.res
check reader4 reader4.res test1.xml test2.xml test3.xml
check tree1 tree1.res test2.xml
check tree2 tree2.res
check xpath1 xpath1.res test3.xml //child2
check xpath2 xpath2.res test3.xml //discarded discarded
exit "${failed:-0}"
