-- Inputs for the horizon, the clouds and the sun.
sky = {}

local DOME = 0x10
local CLOUD_ELEVATION = 12000 -- the z of the lowest direction that has clouds

function sky.setup()
  game.set_up_fillers()
  game.build_square_roots()
end

-- The whole screen, a letterbox or an inset, with the race's projection or another.
local function set_view()
  local width, height = WIDTH, HEIGHT
  if chance(0.3) then width, height = 320, 200 end
  local side, top = chance(0.2) and rand(1, 60) or 0, chance(0.4) and rand(1, 40) or 0
  i32[screen_width], i32[screen_height] = width, height
  game.set_clip(side, top, width - 1 - side, height - 1 - top)
  i32[projected_top], i32[projected_bottom] = 0, height - 1
  local function divisor() return rand(0xa00000, 0x1800000) * width // WIDTH end
  if chance(0.5) then
    i32[focal_x], i32[focal_y] = game.focal_lengths(width, height, RACE_FACTOR)
  else
    i32[focal_x], i32[focal_y] = divisor(), divisor()
  end
  game.vary_mask_and_arena()
  draw.junk(vertex_buffer, 32 * Vertex.size)
end

local function roll() return chance(0.3) and real(-30, 30) or 0 end

function sky.horizon()
  set_view()
  local low = rand(-8000, 20000)
  i32[horizon_low], i32[horizon_high] = table.unpack(one({ 9100, 29900 }, { low, low + rand(4000, 30000) }))
  reg.eax = new_camera({ 0, 0, 0 }, draw.axes(real(0, 360), chance(0.85) and real(-35, 35) or real(-80, 80), roll()))
  -- A strip is an eighth of the view, so only the map can make it 640 wide. With every elevation, it is a rectangle.
  if draw.every(25, 7) then
    i32[horizon_low], i32[horizon_high] = -ONE, ONE
    game.stretch_over_gap(i32[screen_width] * 9 // 16)
  end
end

-- The clouds only ever take the root of one constant.
function sky.square_root()
  local root = rand(0, 0xb504)
  reg.eax = one(rand(0, ONE), word(), root * root + draw.signed(1))
end

function sky.cloud_setup()
  u32[cloud_flags], i32[fade_slope] = one(1, 3, 0x11, 0x13), draw.signed(9000)
  i32[screen_width], u8[is_16_bit] = one(320, 400, 401, WIDTH), one(0, 1, 1)
end

-- What cloud_setup and a track would leave. The sun without the dome is a state that the game never has.
function sky.set_clouds()
  local dome = chance(0.3)
  u32[cloud_flags], u32[sun_enabled] = dome and DOME | 1 or 1, (dome or chance(0.3)) and 1 or 0
  u32[cloud_light_min], u32[cloud_light_max] = 0x6080, dome and 0x6080 or 0x6f80
  u32[sun_box_x], u32[sun_box_y] = 0xdc, 0xdc
  i32[cloud_height], u32[cloud_shift] = rand(0x2bde780, 0x83e0000), chance(0.9) and 13 or 10
  i32[fade_slope], i32[fade_start] = chance(0.9) and rand(0, 7000) or draw.signed(9000), rand(-600, 64000)
  i32[cloud_scroll], i32[cloud_speed] = 0, rand(0, 200)
  i32[cloud_distance_min], i32[cloud_distance_max] = 0x7fffffff, 0
  u8[is_16_bit] = 1
end

-- One frame, or a sequence in which the scroll and the extremes of distance carry over.
-- Just below the clouds a distance is 2 or less, and its reciprocal overflows.
function sky.clouds()
  set_view()
  sky.set_clouds()
  local heading, pitch = real(0, 360), real(-20, 80)
  put_vectors(light_direction, draw.direction(heading + 180 + real(-120, 120), real(-80, -5)))
  local below = rand(0x400000, 0x9ffffff)
  if draw.every(16, 1) then
    below, pitch = rand(0, 0x8000), real(30, 80)
  elseif draw.every(16, 2) then
    below = one(-1, 0x9ffffff, 0xa000000)
  end
  local eye = { draw.signed(0x8000000), draw.signed(0x8000000), i32[cloud_height] - below }
  for frame = 1, draw.every(64, 3) and 10 or 1 do
    if frame > 1 then
      again()
      game.start_frame()
    end
    reg.eax = new_camera(eye, draw.axes(heading + 3 * frame, pitch, roll()))
  end
end

-- Mostly a direction on each side of the clouds' edge. Equal ones divide by zero.
function sky.cloud_edge()
  local heading = real(0, 360)
  local a, b = draw.direction(heading, real(-50, 10.5)), draw.direction(heading + real(-40, 40), real(10.6, 80))
  if draw.every(20, 1) then
    a = one({ 0, 0, ONE }, { ONE, 0, 0 }, { 0, -ONE, 0 })
    b = a
  elseif draw.every(20, 2) then
    b = { -a[1], -a[2], rand(0, 2) - a[3] } -- the sum is too short to normalise
  elseif chance(0.1) then
    a[3] = CLOUD_ELEVATION
  end
  if chance(0.5) then a, b = b, a end
  reg.eax = buffer(VECTOR_SIZE)
  stack(pack_vector(a), pack_vector(b))
end

local frame

function sky.setup_sun()
  game.set_up_fillers()
  frame = buffer(2 * WIDTH * (HEIGHT + 1), 8)
  u32[frame_ptr], u8[is_16_bit] = frame, 1
end

-- Returns a place for the sun, which may be off the screen.
local function set_sun_view()
  local width, height = table.unpack(one({ WIDTH, HEIGHT }, { 320, 200 }))
  i32[screen_width], u32[pitch] = chance(0.1) and one(400, 401) or width, 2 * width
  game.set_clip(0, 0, width - 1, height - 1)
  watch("frame", frame, 2 * width * height)
  local function within(size) return chance(0.8) and rand(2, size - 3) or one(-5, 1, 2, size - 3, size - 2) end
  return within(width), within(height)
end

function sky.marker()
  reg.eax, reg.edx = set_sun_view()
  u8[split_screen], u8[is_16_bit] = chance(0.2) and 2 or 0, chance(0.5) and 0 or 1
  u8[is_32_bit] = one(0, 1) -- which counts only without is_16_bit
  u32[sun_marker] = word()
end

function sky.setup_flare()
  sky.setup_sun()
  game.random_pixels(whiten_table, 32 * 512)
  game.build_if_listed("build_sine_table")
end

-- The flare shows only if the sun is enabled and nothing has covered its marker.
function sky.flare()
  local x, y = set_sun_view()
  call("place_sun_marker", { eax = x, edx = y })
  u8[pixel_format], u32[dither] = case % 4, chance(0.25) and 1 or 0
  u32[sun_enabled] = draw.every(19, 1) and 0 or 1
  if draw.every(19, 2) then u8[frame + u32[sun_marker] + rand(0, 1)] = 0 end
  draw.junk(vertex_buffer, 32 * Vertex.size)
end
