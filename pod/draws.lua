-- Ways to draw values, and the geometry that inputs are made of.
draw = {}

ONE = 0x10000 -- in 16.16

-- Takes pairs of a weight and a value.
function draw.weighted(...)
  local choices, total = { ... }, 0
  for i = 1, #choices, 2 do total = total + choices[i] end
  local ticket = rand(1, total)
  for i = 1, #choices, 2 do
    ticket = ticket - choices[i]
    if ticket <= 0 then return choices[i + 1] end
  end
end

-- True in case `first` and then once in every `period`, so that even a short run has the rare ones.
function draw.every(period, first) return case % period == first end

function draw.signed(limit) return rand(-limit, limit) end

-- What earlier work might have left in a global.
function draw.junk(address, size) put(address, get(buffer(size), size)) end

local function turn(a, b, c) return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x) end

-- Repeats some of the anticlockwise corners until there are `count`, and reverses them if `clockwise`.
local function completed(corners, count, clockwise)
  while #corners < count do
    local doubled = rand(1, #corners)
    table.insert(corners, doubled, corners[doubled])
  end
  local ordered = {}
  for k = 1, count do ordered[k] = corners[clockwise and count + 1 - k or k] end
  return ordered
end

-- `count` corners in the box, anticlockwise on the screen unless `clockwise`.
-- Corners that rounding has pushed inward are dropped, and others repeated in their place.
function draw.convex(count, left, top, width, height, clockwise)
  local convex, start = {}, real(0, 1)
  for i = 1, count do
    local angle = 2 * math.pi * (start + (i + real(0, 0.8)) / count)
    convex[i] = { x = left + math.floor(width * (1 + math.cos(angle)) / 2 + 0.5),
                  y = top + math.floor(height * (1 - math.sin(angle)) / 2 + 0.5) }
  end
  local i = 1
  while i <= #convex do
    local before = convex[(i - 2) % #convex + 1]
    if #convex > 2 and turn(before, convex[i], convex[i % #convex + 1]) >= 0 then
      table.remove(convex, i)
      i = 1
    else
      i = i + 1
    end
  end
  return completed(convex, count, clockwise)
end

-- The same, with the box's own corners, starting at any of them. A triangle leaves one of them out.
function draw.rectangle(count, left, top, width, height, clockwise)
  local right, bottom = left + width, top + height
  local corners = { { x = left, y = top }, { x = left, y = bottom }, { x = right, y = bottom }, { x = right, y = top } }
  for _ = 1, rand(0, 3) do table.insert(corners, table.remove(corners, 1)) end
  if count == 3 then table.remove(corners) end
  return completed(corners, count, clockwise)
end

-- A triangle in the box, which is at least 2 by 2. Its corners' y are in the order of `ranks`, three numbers from 0 to
-- 2. `winding` is 1 for clockwise, -1 for anticlockwise, and 0 for corners on one line, as equal ranks always are.
function draw.triangle(ranks, winding, left, top, width, height)
  local first_step = rand(1, height - 1)
  local steps = { [0] = 0, first_step, rand(first_step + 1, height) }
  local is_level = ranks[1] == ranks[2] and ranks[2] == ranks[3]
  local slope = draw.signed(width // steps[2])
  local line_start = slope < 0 and left + width or left
  local corners = {}
  repeat
    for i, rank in ipairs(ranks) do
      local x = winding == 0 and not is_level and line_start + slope * steps[rank] or left + rand(0, width)
      corners[i] = { x = x, y = top + steps[rank] }
    end
  until winding == 0 or winding * turn(table.unpack(corners)) > 0
  return corners
end

-- Three unit vectors at right angles, in 16.16: left, up and forward. z is up, and the angles are degrees.
function draw.axes(heading, pitch, roll)
  local function sin_cos(degrees) return math.sin(degrees * math.pi / 180), math.cos(degrees * math.pi / 180) end
  local sh, ch = sin_cos(heading)
  local sp, cp = sin_cos(pitch)
  local sr, cr = sin_cos(roll)
  local left, up, forward = { -sh, ch, 0 }, { -ch * sp, -sh * sp, cp }, { ch * cp, sh * cp, sp }
  local axes = { {}, {}, {} }
  for i = 1, 3 do
    axes[1][i] = math.floor((left[i] * cr + up[i] * sr) * ONE + 0.5)
    axes[2][i] = math.floor((up[i] * cr - left[i] * sr) * ONE + 0.5)
    axes[3][i] = math.floor(forward[i] * ONE + 0.5)
  end
  return axes
end

function draw.direction(heading, pitch) return draw.axes(heading, pitch, 0)[3] end

-- The outward normals of the four sides of a view in that direction.
function draw.view_normals(heading, pitch)
  return draw.direction(heading + 140, pitch), draw.direction(heading - 140, pitch),
         draw.direction(heading, pitch + 130), draw.direction(heading, pitch - 130)
end
