package main

var reportFaults = []fault{
	{"offload's hit rate in the GPU's column", "report/csv.go",
		"store.Scaled(s.Cache.GPUHitRate, 100)", "store.Scaled(s.Cache.OffloadHitRate, 100)"},
	{"TPOT and latency swapped in the CSV", "report/csv.go", "&s.TTFT, &s.TPOT, &s.E2E", "&s.TTFT, &s.E2E, &s.TPOT"},
	{"the server's cost as a user's", "report/cost.go", "newPricing(costs.PerUserHour)", "newPricing(costs.PerHour)"},
	{"a cost in the table ignores its price", "report/cost.go",
		"Text: money(currency, amount)", "Text: money(currency, charge.GPUHours)"},
	{"the cliff at a count that held", "report/tables.go", "b.Met+1, b.Missed)", "b.Met, b.Missed)"},
	{"a prediction's error with the wrong sign", "report/tables.go", "new(*a / *b - 1)", "new(*b / *a - 1)"},
	{"a fleet's cost for each replica, as a user's", "report/size_page.go",
		"Per(float64(s.Demand.Users))", "Per(float64(o.Replicas))"},
	{"a histogram one bin too high", "report/workload_page.go", "if !exact {", "if !exact && false {"},
}
