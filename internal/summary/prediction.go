package summary

import "reprise/internal/record"

// Prediction is that of a predicted run, with the range in which each mean would be measured.
type Prediction struct {
	record.Prediction `json:",embed"`
	MeanTTFT          *Interval `json:"mean_ttft_ms"`
	MeanTPOT          *Interval `json:"mean_tpot_ms"`
}

func predictionOf(p *record.Prediction, s *Summary) *Prediction {
	if p == nil {
		return nil
	}
	around := func(mean *float64, factors [2]float64) *Interval {
		if mean == nil {
			return nil
		}
		return &Interval{record.Round(*mean * factors[0]), record.Round(*mean * factors[1])}
	}
	return &Prediction{*p, around(s.TTFT.Mean, p.TTFT), around(s.TPOT.Mean, p.TPOT)}
}
