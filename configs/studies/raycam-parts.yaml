# RayCaM's ablation. For another task, copy it and change the recipe.
recipe: demo
variants:
  casts: {scores: [head, upe, odds, energy, mahalanobis, pointwise, raycam]}
  grafts: {set: {openset.objects: {casts: 0, grafts: 2}}}
  a cast and a graft: {set: {openset.objects: {casts: 1, grafts: 1}}}
  no UPE: {set: {openset.upe.alpha: 0}, scores: [head]}
