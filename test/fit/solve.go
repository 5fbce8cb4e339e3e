package main

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// The log errors that are usual. Far larger ones, as of a row with unstated speculation, count for little.
const (
	usualTPOT = 0.1
	usualTTFT = 0.2
)

// residuals are a point's log errors, in units of the usual.
func residuals(p *point, moves []float64) [2]float64 {
	predicted := p.course.times(&p.server(timingAt(moves)).Cost)
	return [2]float64{
		math.Log(predicted.tpot/p.measured.tpot) / usualTPOT,
		math.Log(predicted.ttft/p.measured.ttft) / usualTTFT,
	}
}

// solve finds the most probable solution, by Gauss-Newton steps on errors with a Cauchy distribution.
func solve(points []*point) solution {
	const steps, longestMove = 9, 1
	s := make(solution, layerCount*parameterCount)
	for range steps {
		curvature, slope := mat.NewSymDense(len(s), nil), mat.NewVecDense(len(s), slices.Clone(s))
		for i := range s {
			curvature.SetSym(i, i, 1) // the prior
		}
		byGroup := map[group][]*point{}
		for _, p := range points {
			byGroup[groupOf(p)] = append(byGroup[groupOf(p)], p)
		}
		for _, g := range groups() {
			addGroup(curvature, slope, g, s.moves(g), byGroup[g])
		}
		var factors mat.Cholesky
		var move mat.VecDense
		if !factors.Factorize(curvature) || factors.SolveVecTo(&move, slope) != nil {
			panic("the prior makes every system solvable")
		}
		scale := min(1, longestMove/move.Norm(math.Inf(1)))
		for i := range s {
			s[i] -= scale * move.AtVec(i)
		}
	}
	return s
}

func groups() []group {
	var all []group
	for engine := range engines {
		for generation := range generations {
			all = append(all, group{engine, generation})
		}
	}
	return all
}

// addGroup adds what a group's points say to the equations of each of its layers.
func addGroup(curvature *mat.SymDense, slope *mat.VecDense, g group, moves []float64, points []*point) {
	n := parameterCount
	ownCurvature, ownSlope := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	for _, p := range points {
		at := residuals(p, moves)
		for figure, gradient := range gradients(p, moves, at) {
			weight := p.weight / (1 + at[figure]*at[figure]/2)
			ownCurvature.SymRankOne(ownCurvature, weight, gradient)
			ownSlope.AddScaledVec(ownSlope, weight*at[figure], gradient)
		}
	}
	for _, a := range g.layers() {
		for i := range n {
			row := a.index*n + i
			slope.SetVec(row, slope.AtVec(row)+a.scale*ownSlope.AtVec(i))
			for _, b := range g.layers() {
				for j := range n {
					if column := b.index*n + j; column >= row {
						curvature.SetSym(row, column, curvature.At(row, column)+a.scale*b.scale*ownCurvature.At(i, j))
					}
				}
			}
		}
	}
}

func gradients(p *point, moves []float64, at [2]float64) [2]*mat.VecDense {
	const nudge = 1e-4
	result := [2]*mat.VecDense{mat.NewVecDense(len(moves), nil), mat.NewVecDense(len(moves), nil)}
	for i := range moves {
		nudged := slices.Clone(moves)
		nudged[i] += nudge
		for figure, residual := range residuals(p, nudged) {
			result[figure].SetVec(i, (residual-at[figure])/nudge)
		}
	}
	return result
}

// weighPoints allows for the errors of one pair and engine being much alike.
func weighPoints(points []*point) {
	counts := map[string]float64{}
	for _, p := range points {
		counts[p.pair+p.deployment.Engine]++
	}
	for _, p := range points {
		p.weight = 1.5 / math.Sqrt(counts[p.pair+p.deployment.Engine])
	}
}
