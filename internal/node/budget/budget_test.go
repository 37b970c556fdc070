package budget

import (
	"hardened/hooks/record"
	"hardened/policy"
	"reflect"
	"testing"
)

// numbered returns limits in which each budget is one more than the index of its field.
func numbered() *policy.Limits {
	var limits policy.Limits
	for field, value := range reflect.ValueOf(&limits.Budgets).Elem().Fields() {
		value.SetInt(int64(field.Index[0] + 1))
	}
	return &limits
}

func limitField(b Budget) reflect.StructField {
	return reflect.TypeFor[policy.Budgets]().Field(int(b.Limit(numbered()) - 1))
}

func usageField(b Budget) reflect.StructField {
	var usage record.Usage
	*b.Used(&usage) = 1
	for field, value := range reflect.ValueOf(usage).Fields() {
		if value.Int() == 1 {
			return field
		}
	}
	panic(b.Key + " points outside the usage")
}

func TestEachOfPolicysBudgetsHasOneRow(t *testing.T) {
	rows := map[int64]int{}
	for _, b := range All {
		rows[b.Limit(numbered())]++
	}
	if rows[0] > 0 {
		t.Error("a row's key is not that of one of policy's budgets")
	}
	for field := range reflect.TypeFor[policy.Budgets]().Fields() {
		if count := rows[int64(field.Index[0]+1)]; count != 1 {
			t.Errorf("%s has %d rows", field.Name, count)
		}
	}
}

func TestEachRowIsWhole(t *testing.T) {
	totals := map[string]bool{}
	for _, b := range All {
		unit := b.Unit()
		switch {
		case b.Noun == "", unit != Bytes && unit != Milliseconds && unit != Count:
			t.Errorf("%s has the noun %q and the unit %q", b.Key, b.Noun, unit)
		case b.Used == nil && (b.Verdict != "" || b.InSummary != "" || b.Headroom > 0):
			t.Errorf("%s needs a total", b.Key)
		case (b.Verdict == "") != (b.Overran == nil), (b.Headroom > 0) != (b.Step > 0):
			t.Errorf("%s has one field of a pair", b.Key)
		case b.Used != nil && totals[usageField(b).Name]:
			t.Errorf("%s has another budget's total", b.Key)
		case b.Used != nil:
			totals[usageField(b).Name] = true
		}
	}
}

func TestAVerdictLeadsToOneBudget(t *testing.T) {
	for _, b := range All {
		if found, ok := ByVerdict(b.Verdict); ok != (b.Verdict != "") || ok && found.Key != b.Key {
			t.Errorf("the verdict %q of %s leads to %q", b.Verdict, b.Key, found.Key)
		}
	}
	for _, verdict := range []record.Verdict{record.Exited, record.MemoryExceeded, record.PolicyViolation} {
		if b, ok := ByVerdict(verdict); ok {
			t.Errorf("%s leads to %s", verdict, b.Key)
		}
	}
}

func TestAnAmountIsWrittenInItsKeysUnit(t *testing.T) {
	for key, want := range map[string]string{"memory": "1.5KiB", "exec_time": "1.536s", "execs": "1536"} {
		if got := UnitOf(key).Format(1536); got != want {
			t.Errorf("%s: got %s, want %s", key, got, want)
		}
	}
	if unit := UnitOf("none such"); unit != "" {
		t.Errorf("an unknown key has the unit %s", unit)
	}
}
