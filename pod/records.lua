-- The game's records.

-- u and v are texels and the light is a shade row, each with 7 bits of fraction.
Vertex = record "i32 x y u v depth screen_x light screen_y"

-- One row of a polygon. u, v and the light are 8.8, and x1 is exclusive.
Span = record "i32 x0; u16 u0 v0; u32 light0 depth0; i32 x1; u16 u1 v1; u32 light1 depth1"
SpanList = record "i32 first_row count" -- the spans follow

-- A triangle and its rows. u, v and the light are 16.16.
Triangle = record "i32 first_row count u_step v_step light_step" -- the rows follow
Row = record "i32 x0 u v light x1"

-- The widths of the count and the kind, the place of quad_count and the order of the matrix are guesses.
Object = record("u16 vertex_count; @4 u16 quad_count kind; i32 radius; u32 vertices; @0x18 u32 quads;" ..
                "@0x40 i32 matrix[9]; @0x98 i32 position[3]; @0xcc u32 baked_lights")

-- That the corners are indices at 0xc is a guess.
Quad = record "i32 normal[3]; u32 corners[4]; @0x24 u32 texture colour; @0x34 u8 kind options visibility; @0x3c"

-- Only the size is documented. The layout is the stand-in's.
View = record "i32 camera[12] normals[12]; u32 objects object_count; @0xd4"

VECTOR_SIZE = 12

function pack_vector(vector) return string.pack("<i4i4i4", table.unpack(vector)) end

-- Stores 16.16 vectors one after another.
function put_vectors(address, ...)
  for i, vector in ipairs { ... } do put(address + (i - 1) * VECTOR_SIZE, pack_vector(vector)) end
end

-- A read-only camera record: the position, then the axes left, up and forward.
function new_camera(position, axes)
  local camera = buffer(4 * VECTOR_SIZE)
  put_vectors(camera, position, table.unpack(axes))
  readonly(camera)
  return camera
end
