-- Inputs for the span kernels and the routines that hand them lists.
spans = {}

local MOST_ROWS = 6
local page

-- Enough for the kernels that are given their steps, or need none.
function spans.setup_colours(transparent)
  game.random_shades()
  page = game.new_page(transparent or 0.1)
end

function spans.setup(transparent)
  game.build_tables()
  spans.setup_colours(transparent)
end

function spans.setup_whiten()
  spans.setup()
  game.random_pixels(whiten_table, 32 * 512)
end

-- Lengths gather at the thresholds where the kernels change their method.
local function place(width)
  local length = draw.weighted(2, rand(1, 15), 1, one(15, 16, 41, 42), 3, rand(16, 41), 3, rand(42, width), 1, width)
  local x = rand(0, width - length)
  return x, x + length
end

-- As the coverage mask and polygons that face away leave them: some hidden, empty or reversed.
local function place_oddly(width)
  local x0, x1 = place(width)
  if chance(0.85) then return x0, x1 end
  return table.unpack(one({ x0, 0 }, { x0, x0 }, { x1, x0 }))
end

-- Each `describe` below completes a Span.
local function put_spans(address, count, width, describe)
  for i = 0, count - 1 do describe(Span(address, i), width) end
end

-- esi, ecx and edi of a kernel.
local function kernel_inputs(describe, frame_offset)
  local count, width = rand(1, MOST_ROWS), one(WIDTH, WIDTH, 320)
  local list = buffer(count * Span.size)
  put_spans(list, count, width, describe)
  reg.esi, reg.ecx, reg.edi = list, count, game.new_frame(count, width, frame_offset)
end

-- Stores a list that lies within a frame of 2 * MOST_ROWS rows, and returns the address after it.
local function put_list(address, width, describe)
  local count = rand(1, MOST_ROWS)
  SpanList(address):set { first_row = rand(0, MOST_ROWS), count = count }
  put_spans(address + SpanList.size, count, width, describe)
  return address + SpanList.size + count * Span.size
end

local LIST_SIZE = SpanList.size + MOST_ROWS * Span.size

local function new_list_frame()
  local width = one(WIDTH, WIDTH, 320)
  u32[frame_ptr] = game.new_frame(2 * MOST_ROWS, width, one(0, 2, 4, 6))
  return width
end

-- u and v stay junk. The middle span's depth ratio decides whether any span is drawn in perspective.
function spans.textured()
  local flat = chance(0.2)
  kernel_inputs(function(span, width)
    local smaller = draw.weighted(4, rand(0x1000, 0x12c00), 1, one(0x12c00, 0x12c01), 4, rand(0x12c01, 0x200000))
    local ratio = flat and rand(0xfa, 0x100) or draw.weighted(8, rand(8, 0xf8), 1, rand(0xf9, 0xfb))
    local depths = { smaller, smaller * 256 // ratio }
    local first = rand(1, 2)
    span.x0, span.x1 = place(width)
    if chance(0.05) then span.x1 = 0 end
    span:set { depth0 = depths[first], depth1 = depths[3 - first], light0 = rand(0, 0xffff), light1 = rand(0, 0xffff) }
  end)
  reg.eax, u32[texture_page] = chance(0.125) and 0 or 1, page
end

local function horizon_span(span, width)
  span.x0, span.x1 = place_oddly(width)
  if chance(0.5) then span:set { v0 = rand(0, 0x3f00), v1 = rand(0, 0x3f00) } end
end

function spans.horizon()
  kernel_inputs(horizon_span, one(0, 2))
  u32[texture_page] = page
end

function spans.horizon_block()
  local width, lists = new_list_frame(), rand(0, 4)
  local block = buffer(4 + lists * LIST_SIZE)
  local next = block + 4
  u32[block] = lists
  for _ = 1, lists do next = put_list(next, width, horizon_span) end
  reg.eax, reg.edx = block, page
end

local function shaded_span(span, width)
  span.x0, span.x1 = place_oddly(width)
  if chance(0.8) then span:set { light0 = rand(0, 0xffff), light1 = rand(0, 0xffff) } end
end

-- Below 0x4500 a light does not whiten, and from 0x6000 the table's rows wrap.
local function white_span(span, width)
  span.x0, span.x1 = place_oddly(width)
  span:set { light0 = rand(0x3d00, 0x6400), light1 = rand(0x3d00, 0x6400) }
end

function spans.shade()
  kernel_inputs(shaded_span, one(0, 2))
  -- A negative width reads the memory below the reciprocals.
  if chance(0.5) then draw.junk(reciprocals - 4 * WIDTH, 4 * WIDTH) end
end

function spans.whiten() kernel_inputs(white_span, one(0, 2)) end

function spans.dither()
  spans.whiten()
  reg.eax = rand(0, HEIGHT - 1)
end

local function list_inputs(describe, colour)
  local list = buffer(LIST_SIZE)
  put_list(list, new_list_frame(), describe)
  reg.eax, reg.edx = list, colour
end

-- What selects the checker is not documented, so the colour takes every likely form.
function spans.flat_list()
  list_inputs(shaded_span, draw.weighted(3, rand(1, 0xffff), 1, 0, 1, 0x80000000 | rand(0, 0xffff), 2, word()))
end

function spans.shade_list()
  local whiten = chance(0.7)
  list_inputs(whiten and white_span or shaded_span, whiten and 0x80000000 or rand(0, 0xffff))
  u8[pixel_format], u32[dither] = case % 5, chance(0.2) and 1 or 0
end

-- Steps and positions that carry from one field of the kernels' long addition into the next.
local function carrying()
  return draw.weighted(4, draw.signed(0x30000), 2, one(0xffff, 0x10000, 0xff0000, 0xffffff, -1, -0x10000), 1, word())
end

-- Returns the triangle's header and the address after its rows.
local function put_triangle(address, width, count)
  local triangle = Triangle(address)
  triangle:set { first_row = rand(0, MOST_ROWS), count = count,
                 u_step = carrying(), v_step = carrying(), light_step = carrying() }
  for i = 0, count - 1 do
    local row = Row(address + Triangle.size, i)
    row.x0, row.x1 = place_oddly(width)
    if chance(0.3) then row:set { u = carrying(), v = carrying(), light = carrying() } end
  end
  return triangle, address + Triangle.size + count * Row.size
end

local TRIANGLE_SIZE = Triangle.size + MOST_ROWS * Row.size
local FAN_SIZE = 4 + 3 * TRIANGLE_SIZE

local function put_fan(address, width)
  local triangles, next = rand(1, 3), address + 4
  u32[address] = triangles
  for _ = 1, triangles do next = select(2, put_triangle(next, width, rand(1, MOST_ROWS))) end
  return next
end

function spans.gradient_fan()
  local fan = buffer(FAN_SIZE)
  put_fan(fan, new_list_frame())
  readonly(fan)
  reg.eax, reg.edx, reg.ebx = fan, page, one(0, KEYED)
end

-- The first row walks through every pair of a start within 8 bytes and a width from -3 to 26.
function spans.cloud()
  local width, count = one(WIDTH, 320), draw.every(53, 5) and 0 or rand(1, MOST_ROWS)
  local address = buffer(TRIANGLE_SIZE)
  local triangle, rows = put_triangle(address, width, count), address + Triangle.size
  local x = 4 * rand(1, 60) + case % 4
  Row(rows):set { x0 = x, x1 = x + case // 4 % 30 - 3 }
  -- x1 is below x0, but their difference wraps to a small width. It starts in the row above, so it is never first.
  if count > 1 and draw.every(7, 3) then
    Row(rows, rand(1, count - 1)):set { x0 = 0x7fffffff - one(0, rand(1, 7)), x1 = -0x80000000 + one(1, rand(0, 26)) }
  end
  local u, v = triangle.u_step & 0xffffffff, triangle.v_step & 0xffffffff
  reg.eax, reg.ecx, reg.edx = u << 16 | triangle.light_step >> 8 & 0xffff, v << 16 | u >> 16, count << 16 | v >> 16
  reg.ebx, reg.esi, reg.edi = page, rows, game.new_frame(MOST_ROWS, width, one(0, 2, 4, 6))
  readonly(address)
end

function spans.cloud_block()
  local width, groups = new_list_frame(), rand(0, 4)
  local block = buffer(4 + groups * FAN_SIZE)
  local next = block + 4
  u32[block] = groups
  for _ = 1, groups do next = put_fan(next, width) end
  readonly(block)
  u32[sun_marker], u32[sun_enabled] = one(0, 1, 1), one(0, 1, 1)
  i32[sun_x], i32[sun_y] = rand(0, width), rand(0, HEIGHT)
  reg.eax, reg.edx = block, page
end
