-- The state that the renderer's routines share. Left at zero, most of it would let them agree on doing nothing.
game = {}

WIDTH, HEIGHT = 640, 480
NEAR_PLANE, RACE_FACTOR, RACE_FOCAL = 0x14e20, 0xd8f0, 0xe9e2c0 -- the factor gives that focal length at 640 x 480
KEYED, PERSPECTIVE, BACK_FACE, FLAT, LIT, TEXTURED = 1, 4, 8, 0x10, 0x20, 0x40 -- a polygon's flags

local MASK_PITCH, MASK_ROWS = 0x50, HEIGHT + 2 -- coverage_test_spans reads one row too far
local ARENA_SIZE = 0x100000

-- The game builds its tables at the control word that fninit leaves, and draws at 0x27f.
function game.build_tables()
  call("build_tables", { cw = 0x37f })
  check(u32[reciprocals + 4 * 3] == 0x7fffffff // 3, "build_tables did not fill the reciprocals")
  check(u16[perspective_table + 2 * (255 * 256 + 200)] == 200, "build_tables did not fill the perspective table")
end

-- Calls a builder whose address is not documented, if the manifest places it in this binary. Its faults are not caught.
function game.build_if_listed(name)
  local is_placed = pcall(function() return routine[name] end)
  if is_placed then call(name, { cw = 0x37f }) end
end

function game.build_square_roots()
  game.build_if_listed("build_sqrt_table")
  check(u32[sqrt_table_ptr] ~= 0, "sqrt_table_ptr is null: list the routine that writes it as build_sqrt_table")
end

-- Each dword of a shade or whiten table holds its pixel twice.
function game.random_pixels(address, count)
  for entry = address, address + 4 * count - 4, 4 do u32[entry] = rand(0, 0xffff) * 0x10001 end
end

-- 256 rows: a 257th would be the start of the whiten table.
function game.random_shades() game.random_pixels(shade_table, 256 * 256) end

-- A read-only texture page, with this share of transparent texels.
function game.new_page(transparent)
  local page = buffer(0x10000, 0x10000)
  for _ = 1, math.floor(0x10000 * transparent) do u8[page + rand(0, 0xffff)] = 0 end
  readonly(page)
  return page
end

-- The frame that a dump of the running game points to. It may lie in video memory, which a dump lacks.
function game.watch_real_frame()
  local format = u8[pixel_format] == 3 and "rgb555" or "rgb565"
  frame("screen", map(u32[frame_ptr], u32[pitch] * HEIGHT), u32[pitch] // 2, HEIGHT, format)
end

-- A frame of a few rows, watched as "frame". Some drawers go a pixel past the end of a span.
function game.new_frame(rows, width, offset)
  local size = rows * width * 2 + 16
  local pixels = buffer(size, 8)
  watch("frame", pixels, size)
  frame("frame", pixels + (offset or 0), width, rows, "rgb565")
  u32[pitch] = width * 2
  return pixels + (offset or 0)
end

-- The screen kinds that the notes mention.
game.screen_kinds = { 4, 5, 7, 8 }

-- Which of them means 640 x 480 is not documented, so this stops at the first that gives the race's focal length.
function game.set_up_projection()
  i32[cut_plane], i32[far_plane] = NEAR_PLANE * 0x40, NEAR_PLANE * 0x140
  i32[screen_width], i32[screen_height] = WIDTH, HEIGHT
  local found = {}
  for _, kind in ipairs(game.screen_kinds) do
    u8[screen_kind] = kind
    call("setup_race_projection", {})
    if i32[focal_x] == RACE_FOCAL and i32[focal_y] == RACE_FOCAL then return end
    table.insert(found, string.format("kind %d gives %#x and %#x", kind, u32[focal_x], u32[focal_y]))
  end
  check(false, string.format("setup_race_projection never gives the focal lengths %#x: %s", RACE_FOCAL,
                             table.concat(found, ", ")))
end

-- The clipper needs only this of the projection, and the notes give every entry: a float with a raised exponent.
function game.fill_depth_reciprocals()
  for i = 0, 1023 do
    local entry = recip_z_table + 4 * i
    f32[entry] = 1 / ((1024 + i) * 1024)
    u32[entry] = u32[entry] + 0x49800000
  end
end

-- What a projection is set up from: the race's values in half of the cases, and random ones in the others.
function game.choose_view()
  if chance(0.5) then
    return { width = WIDTH, height = HEIGHT, factor = RACE_FACTOR, is_race = true,
             near = NEAR_PLANE, cut = NEAR_PLANE * 0x40, far = NEAR_PLANE * 0x140 }
  end
  local width, height = table.unpack(draw.weighted(1, { 320, 200 }, 3, { rand(160, 1024), rand(100, 768) }))
  return { width = width, height = height, factor = rand(0x8000, 0x20000), is_race = false,
           near = rand(0x4000, 0x80000), cut = rand(0x100000, 0x800000), far = rand(0x800000, 0x4000000) }
end

-- focal_x and focal_y, as set_projection_focal computes them. They are equal at 640 x 480, but not at 320 x 200.
function game.focal_lengths(width, height, factor)
  local across = factor * ((width << 16) // 0x2c859)
  return across + across // 5, factor * ((height << 16) // 0x1bd37)
end

function game.set_clip(left, top, right, bottom)
  i32[clip_left], i32[clip_top], i32[clip_right], i32[clip_bottom] = left, top, right, bottom
end

local function map_bytes(numerator, denominator)
  local entries = {}
  for i = 0, 1023 do entries[i + 1] = string.pack("<i4", i * numerator // denominator) end
  return table.concat(entries)
end

local mask, arena, uneven_x, uneven_y

-- What every filler needs: the tables, screen maps that change nothing, an empty mask and an arena.
function game.set_up_fillers()
  game.build_tables()
  put(map_x, map_bytes(1, 1))
  put(map_y, map_bytes(1, 1))
  uneven_x, uneven_y = map_bytes(3, 4), map_bytes(5, 6)
  mask, arena = buffer(MASK_ROWS * MASK_PITCH), buffer(ARENA_SIZE)
  game.start_frame()
end

function game.start_frame()
  fill(mask, MASK_ROWS * MASK_PITCH, 0)
  u32[mask_ptr], u32[arena_ptr] = mask, arena
end

-- The first `covered` pixels of a row, or all the others.
local function mask_row(covered, inverted)
  local dwords = {}
  for i = 1, MASK_PITCH // 4 do
    local bits = ~(0xffffffff >> math.max(0, math.min(32, covered - 32 * (i - 1))))
    dwords[i] = string.pack("<I4", (inverted and ~bits or bits) & 0xffffffff)
  end
  return table.concat(dwords)
end

-- Random bits would never hide a span, so the mask is empty, full, or covered on one side of a ragged line.
function game.vary_mask_and_arena()
  u32[arena_ptr] = arena + 4 * rand(0, 255)
  watch("arena", arena + 0x404, ARENA_SIZE - 0x404)
  if draw.every(10, 4) then
    fill(mask, MASK_ROWS * MASK_PITCH, 0xff)
  elseif chance(0.6) then
    local line, inverted, band = rand(0, WIDTH), chance(0.5), ""
    for _ = 1, 4 do band = band .. mask_row(line + draw.signed(20), inverted):rep(rand(1, 3)) end
    put(mask, band:rep(MASK_ROWS // 4 + 1):sub(1, MASK_ROWS * MASK_PITCH))
  end
end

-- Stretches what crosses `column` over the whole screen, and covers all but a part of the first 32 columns.
-- A span of 640 pixels reads the zero after the coverage masks, and so does not see that part.
function game.stretch_over_gap(column)
  put(map_x, string.pack("<i4", 0):rep(column) .. string.pack("<i4", WIDTH):rep(1024 - column))
  put(mask, mask_row(rand(1, 32), true):rep(MASK_ROWS))
end

-- Mapped coordinates stay on the screen, unless the filler is told to leave the mask alone.
function game.vary_maps(skips_mask)
  if skips_mask and chance(0.5) then
    i32[offset_x], i32[offset_y] = rand(-WIDTH, 0), rand(-HEIGHT, 0)
  elseif chance(0.3) then
    put(map_x, uneven_x)
    put(map_y, uneven_y)
    i32[offset_x], i32[offset_y] = rand(0, 100), rand(0, 60)
  end
  u8[split_screen] = chance(0.125) and 2 or 0
end
