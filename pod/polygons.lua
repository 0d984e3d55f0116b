-- Inputs for the clipper and the fillers.
polygons = {}

local FAR_PLANE = NEAR_PLANE * 0x140

-- The caller's array has room for the corners that clipping adds, and both it and the scratch hold stale words.
function polygons.clip()
  local left, top, right, bottom = 0, 0, WIDTH - 1, HEIGHT - 1
  if chance(0.5) then
    left, top = rand(0, 300), rand(0, 200)
    right, bottom = rand(left + 1, right), rand(top + 1, bottom)
  end
  game.set_clip(left, top, right, bottom)
  draw.junk(clip_scratch, 32 * Vertex.size)

  local vertices, count = buffer(41 * Vertex.size) + Vertex.size, chance(0.1) and rand(0, 2) or rand(3, 6)
  local margin, beyond = draw.weighted(4, 0, 10, 200, 4, 2000, 1, 0x30000), chance(0.12) and rand(1, 4)
  for i = 0, count - 1 do
    local x = chance(0.1) and one(left, right) or rand(left - margin, right + margin)
    local y = chance(0.1) and one(top, bottom) or rand(top - margin, bottom + margin)
    local outside = rand(1, 500)
    x = beyond == 1 and left - outside or beyond == 2 and right + outside or x
    y = beyond == 3 and top - outside or beyond == 4 and bottom + outside or y
    Vertex(vertices, i):set { x = x, y = y, depth = rand(NEAR_PLANE, FAR_PLANE),
                              u = rand(0, 0x7fff), v = rand(0, 0x7fff), light = rand(0, 0x7fff) }
  end
  reg.eax, reg.dl, reg.bl = vertices, count, rand(0, 255) & ~PERSPECTIVE | one(PERSPECTIVE, PERSPECTIVE, 0)
end

-- The left, top, width and height of a box on the screen. Spans end before their last x, so a corner may be at 640.
local function box(least_size)
  local width = math.max(least_size, draw.weighted(1, rand(1, 8), 1, rand(9, 40), 3, rand(41, WIDTH)))
  local height = math.max(least_size, draw.weighted(1, rand(0, 3), 4, rand(4, 60), 2, rand(61, HEIGHT)))
  return rand(0, WIDTH - width), rand(0, HEIGHT - height), width, height
end

local function scatter(count, left, top, width, height)
  local points = {}
  for i = 1, count do points[i] = { x = left + rand(0, width), y = top + rand(0, height) } end
  return points
end

-- Corners on the screen: convex, or with this chance anywhere in their box. Some fill the screen or a band of it, since
-- a span of 640 pixels reads the zero after the coverage masks. The maps would shrink those, and are left alone.
local function corners(count, clockwise, scattered, skips_mask)
  local left, top, width, height = box(0)
  if draw.every(17, 2) then return draw.rectangle(count, 0, 0, WIDTH, HEIGHT, clockwise) end
  if draw.every(17, 8) then return draw.rectangle(count, 0, top, WIDTH, height, clockwise) end
  game.vary_maps(skips_mask)
  if chance(scattered) then return scatter(count, left, top, width, height) end
  return draw.convex(count, left, top, width, height, clockwise)
end

-- `describe` gives the fields besides x and y, of which the maps take ten bits.
local function new_polygon(points, describe)
  game.vary_mask_and_arena()
  local vertices = buffer(#points * Vertex.size)
  for i, point in ipairs(points) do
    local vertex = Vertex(vertices, i - 1)
    vertex:set(chance(0.05) and { x = point.x + 0x400 * draw.signed(3), y = point.y + 0x400 * draw.signed(3) } or point)
    vertex:set(describe())
  end
  return vertices
end

-- Edges are equal, straight or in perspective by their depth ratio, and may keep u or v constant.
function polygons.rows()
  local back_face, depth = chance(0.5), rand(NEAR_PLANE, 0x400000)
  local u, v = rand(0, 0x7fff), rand(0, 0x7fff)
  local skips_mask = chance(0.33)
  local points = corners(rand(3, 6), back_face ~= chance(0.1), 0, skips_mask)
  reg.eax = new_polygon(points, function()
    local ratio = draw.weighted(2, 256, 6, rand(256, 1020), 1, one(254, 255, 257), 1, rand(1021, 0x14000))
    return { depth = depth * ratio // 256, light = rand(0, 0x7fff),
             u = chance(0.4) and u or rand(0, 0x7fff), v = chance(0.4) and v or rand(0, 0x7fff) }
  end)
  reg.edx, reg.ecx = #points, skips_mask and 1 or 0
  reg.ebx = (back_face and BACK_FACE or 0) | one(0, LIT, TEXTURED, LIT | TEXTURED, LIT | TEXTURED)
  stack(buffer(4))
end

-- Full 32-bit values make the fillers' shifts wrap.
local function new_fan(points)
  local wrapping = chance(0.3)
  local function value() return wrapping and word() or rand(0, 0x7fff) end
  local function describe() return { u = value(), v = value(), light = value() } end
  return new_polygon(points, describe), #points
end

local function fan_polygon(clockwise, skips_mask)
  return new_fan(corners(3 + case % 6, clockwise ~= chance(0.15), 0.3, skips_mask))
end

function polygons.fan()
  local flags, skips_mask = rand(0, 255), chance(0.5)
  reg.eax, reg.edx = fan_polygon(flags & BACK_FACE ~= 0, skips_mask)
  reg.ebx, reg.ecx = flags, skips_mask and 1 or 0
  stack(buffer(0x20))
end

-- The 13 ways to order three rows, ties included, each with every winding that it can have.
local SHAPES = { { ranks = { 0, 0, 0 }, winding = 0 } }
for _, ranks in ipairs { { 0, 1, 2 }, { 0, 2, 1 }, { 1, 0, 2 }, { 1, 2, 0 }, { 2, 0, 1 }, { 2, 1, 0 },
                         { 0, 0, 1 }, { 0, 1, 0 }, { 1, 0, 0 }, { 1, 1, 0 }, { 1, 0, 1 }, { 0, 1, 1 } } do
  for winding = -1, 1 do table.insert(SHAPES, { ranks = ranks, winding = winding }) end
end

-- There are 37 shapes, so any 222 successive numbers give each of them in fans of every count from 3 to 8.
-- The maps are not varied, as they would change the shape.
local function shaped_fan(number)
  local shape, count = SHAPES[number % #SHAPES + 1], 3 + number % 6
  local left, top, width, height = box(2)
  local points, last = scatter(count, left, top, width, height), rand(3, count)
  local triangle = draw.triangle(shape.ranks, shape.winding, left, top, width, height)
  points[1], points[last], points[last - 1] = table.unpack(triangle)
  return new_fan(points)
end

function polygons.cloud_fan()
  if draw.every(5, 1) then
    reg.edx, reg.eax = shaped_fan(case // 5)
  else
    reg.edx, reg.eax = fan_polygon(true)
  end
end

function polygons.map()
  reg.eax, reg.edx = fan_polygon(true, true)
  watch("vertices", reg.eax, reg.edx * Vertex.size)
end
