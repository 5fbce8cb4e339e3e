package report

import (
	"strings"
	"testing"

	"reprise/internal/deploy"
	"reprise/internal/store"
)

func TestAWideRangeAsksForAProfileUnlessThisServerWasMeasured(t *testing.T) {
	for evidence, want := range map[deploy.Evidence]bool{
		deploy.SameServer:  false,
		deploy.OtherLayout: true,
		deploy.SameModel:   true,
		deploy.SameLayers:  true,
		deploy.NoEvidence:  true,
	} {
		advice := narrowing(&store.Prediction{Evidence: evidence})
		if strings.Contains(advice, "reprise profile") != want {
			t.Errorf("with the evidence %v, the advice is: %s", evidence, advice)
		}
	}
}
