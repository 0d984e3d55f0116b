-- Inputs for the whole frame: a few objects of quads ahead of the camera, under a sky.
frames = {}

local PAGES, OBJECTS, MOST_QUADS = 3, 4, 6
local SHOWN, TWO_SIDED = 1, 4 -- bits of a quad's visibility and of its options

function frames.setup()
  sky.setup_flare()
  game.build_square_roots()
  game.set_up_projection()
  game.random_shades()
  u32[page_list] = buffer(0xc + 4 * PAGES)
  for page = 0, PAGES - 1 do u32[u32[page_list] + 0xc + 4 * page] = game.new_page(0.1) end
  u32[pitch], u32[horizon_page], u32[cloud_page] = 2 * WIDTH, 1, 2
  game.set_clip(0, 0, WIDTH - 1, HEIGHT - 1)
  i32[projected_top], i32[projected_bottom] = 0, HEIGHT - 1
  i32[horizon_low], i32[horizon_high] = 9100, 29900
  frame("frame", u32[frame_ptr], WIDTH, HEIGHT, "rgb565")
end

-- A square that is turned at random, with its corners at `vertices`.
local function put_quad(quad, vertices, first_corner, size)
  local across, up, normal = table.unpack(draw.axes(real(0, 360), real(-90, 90), real(-180, 180)))
  local centre = { draw.signed(size * ONE), draw.signed(size * ONE), draw.signed(size * ONE) }
  for i, signs in ipairs { { -1, -1 }, { 1, -1 }, { 1, 1 }, { -1, 1 } } do
    local corner = {}
    for axis = 1, 3 do corner[axis] = centre[axis] + size * (signs[1] * across[axis] + signs[2] * up[axis]) end
    quad.corners[i - 1] = first_corner + i - 1
    put_vectors(vertices + (first_corner + i - 1) * VECTOR_SIZE, corner)
  end
  local texture = buffer(10) -- its u and v stay junk
  u16[texture] = rand(0, PAGES - 1)
  quad:set { normal = normal, texture = texture, colour = rand(0, 0xff),
             kind = draw.weighted(6, TEXTURED | LIT, 1, TEXTURED, 1, LIT, 1, FLAT),
             options = (chance(0.7) and TWO_SIDED or 0) | (chance(0.2) and KEYED or 0),
             visibility = draw.weighted(8, SHOWN, 1, SHOWN | 0x80, 1, 0) }
end

-- It lies across the near plane, well within the view, beyond the plane of cuts, or across the far plane.
local function put_object(object, forward, is_lit)
  local distance = one(2, rand(10, 60), rand(10, 60), rand(120, 300), 420)
  local count, size = rand(1, MOST_QUADS), 1 + distance // 6
  local vertices, quads = buffer(4 * count * VECTOR_SIZE), buffer(count * Quad.size)
  for i = 0, count - 1 do put_quad(Quad(quads, i), vertices, 4 * i, size) end
  fill(object.address, Object.size, 0)
  object:set { vertex_count = 4 * count, quad_count = count, kind = one(0, 1, 2, 2), radius = 4 * size * ONE,
               vertices = vertices, quads = quads, baked_lights = is_lit and buffer(4 * count) or 0,
               matrix = { ONE, 0, 0, 0, ONE, 0, 0, 0, ONE } }
  for axis = 1, 3 do object.position[axis - 1] = distance * forward[axis] end
end

function frames.race()
  local heading, pitch = real(0, 360), real(-10, 40)
  local axes, view = draw.axes(heading, pitch, real(-10, 10)), View(views)
  put_vectors(view.camera.address, { 0, 0, 0 }, table.unpack(axes))
  put_vectors(view.normals.address, draw.view_normals(heading, pitch))
  view:set { objects = buffer(OBJECTS * Object.size), object_count = OBJECTS }
  for i = 0, OBJECTS - 1 do put_object(Object(view.objects, i), axes[3], i % 2 == 0) end

  sky.set_clouds()
  if draw.every(5, 3) then u32[cloud_flags] = 0 end
  put_vectors(light_direction, draw.direction(heading + 180 + real(-45, 45), real(-60, -15)))
  u8[has_horizon], u8[face_detail_level] = draw.every(5, 2) and 0 or 1, one(0, 0xc0)
  u32[sorts_by_distance], u32[uses_near_buckets], u32[ambient_light] = one(0, 1), one(0, 1), rand(0, 0xe00)
end

-- Automatic inputs would put a face into each of the 5,000 buckets, and one of those would always fault.
function frames.leave_two_buckets() fill(buckets + 4, 4 * (5000 - 2), 0) end
