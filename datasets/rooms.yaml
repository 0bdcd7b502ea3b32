# Generated furnished rooms. A split lists room numbers; no files are needed.
layout: rooms
known:
  ceiling: 0
  floor: 1
  wall: 2
  beam: 3
  column: 4
  window: 5
  door: 6
  board: 7
  table: 8
  chair: 9
  bookcase: 10
  cabinet: 11
  plant: 12
unknown:
  sofa: 13
  piano: 14
  lamp: 15
  barrel: 16
splits:
  train: 0-149
  val: 1000-1015
  test: 2000-2015
