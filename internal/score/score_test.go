package score

import (
	"strings"
	"testing"
)

func TestTheLastNumberIsRead(t *testing.T) {
	for output, want := range map[string]string{
		"42":                             "42",
		"ran 3 cases\nscore: -3.5\n\n":   "-3.5",
		"loss=−0.25":                     "-0.25",
		"loss 1.5e-3":                    "0.0015",
		"+2E+21":                         "2e+21",
		"coverage: 87.5% of statements":  "87.5",
		"BenchmarkSort-8 100 1234 ns/op": "1234ns",
		"took 12.5ms.":                   "12.5ms",
		"5µs":                            "5µs",
		"real\t1m30.5s":                  "90.5s",
		"12 samples":                     "12",
		"size 3KiB":                      "3",
		"1,234,567.5 bytes":              "1234567.5",
		"1,234ms":                        "1234ms",
		"3,12345":                        "12345",
		"0.5,0.75":                       "0.75",
		`{"f1": .93}`:                    "0.93",
		"working...42":                   "42",
		"The score is 7.":                "7",
		"0.93 f1 at p99":                 "0.93",
		"17\nv1.2.3 go1.26 1.2.3 3fa9c1": "17",
		"2026-01-05":                     "5",
		"NaN at first, then 4":           "4",
		"8 info: nano":                   "8",
		"得分:9分":                          "9",
		"":                               "printed no number",
		"sha256 is fine - really.":       "printed no number",
		"epoch 3 loss NaN":               "printed NaN, which is no finite number",
		"3\n-inf":                        "printed inf, which is no finite number",
		"3 +Infinity":                    "printed Infinity, which is no finite number",
		"3 1e999":                        "printed 1e999, which is no finite number",
	} {
		s, err := Read(output)
		got := Format(s.Value) + s.Unit
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("Read(%q) gives %s, want %s", output, got, want)
		}
	}
}

func TestOnlyTimesAreConverted(t *testing.T) {
	for _, c := range []struct {
		output, unit string
		want         float64
	}{{"1.1s", "ms", 1100}, {"900 ms", "s", 0.9}, {"900ms", "", 900}, {"3KiB", "s", 3}} {
		if s, _ := Read(c.output); s.In(c.unit).Value != c.want {
			t.Errorf("%s in %q is %v, want %v", c.output, c.unit, s.In(c.unit).Value, c.want)
		}
	}
}

func TestACommandsOwnFilesAreFound(t *testing.T) {
	paths := []string{"Makefile", "cmd/score/main.go", "contest.go", "my score.sh", "package.json", "score.sh", "sort/sort.go", "sort/sort_test.go", "tools/run.py"}
	for command, want := range map[string]string{
		"go test -bench . ./sort":        "",
		"sh ./score.sh|tail -1":          "score.sh",
		`"$PWD/score.sh"`:                "score.sh",
		"sh -c 'cd tools && ./run.py'":   "tools/run.py",
		"./my\\ other.sh; make -s speed": "Makefile",
		"npm run speed":                  "package.json",
		"go run ./cmd/score":             "cmd/score/main.go",
		"sh 'my score.sh' ''":            "my score.sh score.sh",
	} {
		got := strings.Join(OwnFiles(command, paths), " ")
		if rest := strings.TrimSpace(strings.Replace(got, "sort/sort_test.go", "", 1)); rest != want || rest == got {
			t.Errorf("the files of %q are %q, want the test and %q", command, got, want)
		}
	}
}
