"""Writes the weightless ONNX graphs in `resources/graphs`. The only part of Tubelab that needs PyTorch.

    python -m pip install torch transformers onnx && python scripts/export_graphs.py

Every initializer of an exported graph is a tensor of the official checkpoint. Its data is dropped and the tensor's name
is kept in its `doc_string`, from which `core/models/prepare.py` fills it in again. All graphs take any picture size:
what depends on the size is an input, computed in `core/models/positions.py`.
"""

import hashlib
import io
import math
from pathlib import Path

import onnx
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional as F
from transformers import Sam2VideoModel

GRAPHS = Path(__file__).resolve().parent.parent / "resources" / "graphs"
SAM, DETR, DINO = "facebook/sam2.1-hiera-tiny", "facebook/detr-resnet-50", "facebook/dinov2-small"
INDICES = "windows", "places"
"""The inputs that are integers."""


def pooled(tokens, side, channels):
    """The largest of each 2×2 tokens, in units of `side` tokens a side."""
    return tokens.reshape(-1, 2, side * channels).amax(1).reshape(-1, 2, channels).amax(1)


def hiera_block(block, tokens, side, windows, places, padding):
    """`tokens` has a row per token, unit after unit. Returns the same, and the units' side after any pooling."""
    attention, channels = block.attn, block.dim_out
    heads, normed = attention.num_attention_heads, block.layer_norm1(tokens)
    weights, biases = (each.reshape(3, channels, -1) for each in (attention.qkv.weight, attention.qkv.bias))
    # The keys' bias cancels in the softmax, and the values' is added afterwards. So padding is all zeros.
    scale = (channels // heads) ** -0.5
    queries = F.linear(normed, weights[0] * scale, biases[0, :, 0] * scale)
    keys, values = F.linear(normed, weights[1]), F.linear(normed, weights[2])
    new_side = side
    if block.query_stride:
        tokens, queries = (pooled(each, side, channels)[None] for each in (block.proj(normed), queries))
        new_side = side // 2

    def in_windows(rows, count):
        if not block.window_size:
            rows = rows.reshape(1, -1, heads, channels // heads)
        elif block.window_size == side:
            rows = rows.reshape(-1, count, heads, channels // heads)
        else:
            rows = torch.cat([rows.reshape(-1, count * channels), torch.zeros(1, count * channels)])
            rows = rows[windows].reshape(windows.shape[0], -1, heads, channels // heads)
        return rows.transpose(1, 2)

    scores = in_windows(queries, new_side**2) @ in_windows(keys, side**2).transpose(2, 3)
    if block.window_size > side:
        scores = scores + padding[:, None, None, :, None].expand(-1, -1, -1, -1, side**2).flatten(3)
    mixed = (scores.softmax(-1) @ in_windows(values, side**2)).transpose(1, 2)
    if block.window_size > side:
        mixed = mixed.reshape(-1, new_side**2 * channels)[places]
    bias = F.linear(biases[2].T, attention.proj.weight, attention.proj.bias)[0]
    tokens = tokens + F.linear(mixed.reshape(1, -1, channels), attention.proj.weight, bias)
    return tokens + block.mlp(block.layer_norm2(tokens)), new_side


def encode(sam, pixels, rows, columns, windows, places, padding):
    """Hiera on any set of its mask units, the squares of 32 pixels that its first two stages treat separately.

    `pixels` has each unit with the 3 pixels above and to the left of it. `rows` and `columns` interpolate the position
    embedding. `windows` lists the units that attend to each other in the last two stages, and `places` says where in
    it each unit is. Its spare places hold the number of units, and `padding` is added to their attention scores.
    """
    backbone, neck, decoder = sam.vision_encoder.backbone, sam.vision_encoder.neck, sam.mask_decoder
    patches = backbone.patch_embed.projection
    tokens = F.conv2d(pixels, patches.weight, patches.bias, 4).permute(0, 2, 3, 1)
    by_row = (rows @ backbone.pos_embed[0].permute(1, 2, 0).flatten(1)).reshape(-1, 8, 7, 96)
    tokens = tokens + columns[:, None] @ by_row + backbone.pos_embed_window.permute(0, 2, 3, 1)
    tokens, side, stages = tokens.reshape(1, -1, 96), 8, []
    for place, block in enumerate(backbone.blocks):
        tokens, side = hiera_block(block, tokens, side, windows, places, padding)
        if place in backbone.stage_ends:
            stages.append(tokens)

    def project(tokens, side, *convolutions):
        """1×1 convolutions in a row, as one matrix."""
        weight, bias = convolutions[0].weight.flatten(1), convolutions[0].bias
        for each in convolutions[1:]:
            weight = each.weight.flatten(1) @ weight
            bias = F.linear(bias[None], each.weight.flatten(1), each.bias)[0]
        return F.linear(tokens, weight, bias).reshape(-1, side, side, convolutions[-1].out_channels)

    return (
        project(stages[2], 2, neck.convs[1]) + project(stages[3], 1, neck.convs[0]),
        project(stages[0], 8, neck.convs[3], decoder.conv_s0),
        project(stages[1], 4, neck.convs[2], decoder.conv_s1),
    )


def attend(sam, tokens, turns, memory, placed_memory, memory_turns):
    """Memory attention. `turns` are the cosines and sines of the rotary position encoding."""

    def rotated(inputs, projection, turns):
        even, odd = (F.linear(inputs, projection.weight[start::2], projection.bias[start::2]) for start in (0, 1))
        return torch.cat([even * turns[0] - odd * turns[1], even * turns[1] + odd * turns[0]], -1)

    def weights(attention, queries, keys, key_turns):
        queries = rotated(queries, attention.q_proj, turns) * attention.scaling
        return (queries @ rotated(keys, attention.k_proj, key_turns).transpose(1, 2)).softmax(-1)

    for layer in sam.memory_attention.layers:
        normed, own, cross = layer.layer_norm1(tokens), layer.self_attn, layer.cross_attn_image
        tokens = tokens + own.o_proj(weights(own, normed, normed, turns) @ own.v_proj(normed))
        # Projecting the values after the attention is exact, and keeps them 64 wide rather than 256.
        recalled = weights(cross, layer.layer_norm2(tokens), placed_memory, memory_turns) @ memory
        tokens = tokens + cross.o_proj(cross.v_proj(recalled))
        tokens = tokens + layer.linear2(layer.activation(layer.linear1(layer.layer_norm3(tokens))))
    return sam.memory_attention.layer_norm(tokens)


def decode(sam, coarse, fine, middle, position, prompts):
    """All four masks, each with its predicted IoU and object pointer, and whether the object is there at all."""
    decoder = sam.mask_decoder
    tokens = torch.cat([decoder.obj_score_token.weight, decoder.iou_token.weight, decoder.mask_tokens.weight, prompts])
    tokens, image = decoder.transformer(tokens[None, None], coarse, position, None)
    tokens, image = tokens[0, 0], image.transpose(2, 3).reshape(coarse.shape)
    image = F.gelu(decoder.upscale_layer_norm(decoder.upscale_conv1(image) + middle))
    image = F.gelu(decoder.upscale_conv2(image) + fine)[0]
    kernels = torch.cat([mlp(tokens[2 + n : 3 + n]) for n, mlp in enumerate(decoder.output_hypernetworks_mlps)])
    masks = (kernels @ image.flatten(1)).reshape(4, image.shape[1], image.shape[2])
    quality = decoder.iou_prediction_head(tokens[1:2])[0]
    presence = decoder.pred_obj_score_head(tokens[:1])[0]
    return masks, quality, sam.object_pointer_proj(tokens[2:6]), presence


def memorise(sam, coarse, mask):
    encoder = sam.memory_encoder
    fused = encoder.memory_fuser(encoder.feature_projection(coarse) + encoder.mask_downsampler(mask))
    return encoder.projection(fused)


def embed_mask(sam, mask):
    return sam.prompt_encoder.mask_embed(mask)


class Tensors(torch.nn.Module):
    """A checkpoint's tensors by name."""

    def __init__(self, tensors):
        super().__init__()
        for name, tensor in tensors.items():
            self.register_buffer(name.replace(".", "/"), tensor)

    def __call__(self, name, *parts):
        return [getattr(self, f"{name}.{part}".replace(".", "/")) for part in parts or ("weight", "bias")]

    def has(self, name):
        return hasattr(self, f"{name}.weight".replace(".", "/"))


def resnet(weights, image):
    def convolve(inputs, convolution, norm, stride=1):
        (kernel,) = weights(convolution, "weight")
        mean, variance, scale, shift = weights(norm, "running_mean", "running_var", "weight", "bias")
        outputs = F.conv2d(inputs, kernel, None, stride, int(kernel.shape[-1]) // 2)
        return F.batch_norm(outputs, mean, variance, scale, shift)

    stem = "model.backbone.conv_encoder.model"
    features = F.max_pool2d(convolve(image, f"{stem}.conv1", f"{stem}.bn1", 2).relu(), 3, 2, 1)
    for stage, blocks in enumerate((3, 4, 6, 3), 1):
        for block in range(blocks):
            name, stride = f"{stem}.layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1
            inner = convolve(features, f"{name}.conv1", f"{name}.bn1").relu()
            inner = convolve(
                convolve(inner, f"{name}.conv2", f"{name}.bn2", stride).relu(), f"{name}.conv3", f"{name}.bn3"
            )
            if block == 0:
                features = convolve(features, f"{name}.downsample.0", f"{name}.downsample.1", stride)
            features = (features + inner).relu()
    return features


def detect(weights, image, position):
    """DETR (Carion et al. 2020): class probabilities and boxes (centre and size, from 0 to 1) for 100 queries."""

    def linear(name, inputs):
        return F.linear(inputs, *weights(name))

    def norm(name, inputs):
        return F.layer_norm(inputs, [256], *weights(name))

    def attention(name, tokens, *queries_keys_values):
        queries, keys, values = (
            linear(f"{name}.{kind}_proj", each).reshape(-1, 8, 32).transpose(0, 1)
            for kind, each in zip("qkv", queries_keys_values, strict=True)
        )
        mixed = (queries / math.sqrt(32) @ keys.transpose(1, 2)).softmax(-1) @ values
        return norm(
            f"{name}_layer_norm", tokens + linear(f"{name}.out_proj", mixed.transpose(0, 1).reshape(1, -1, 256))
        )

    def feed_forward(name, tokens):
        return norm(f"{name}.final_layer_norm", tokens + linear(f"{name}.fc2", linear(f"{name}.fc1", tokens).relu()))

    memory = F.conv2d(resnet(weights, image), *weights("model.input_projection")).flatten(2).transpose(1, 2)
    for name in (f"model.encoder.layers.{n}" for n in range(6)):
        memory = feed_forward(
            name, attention(f"{name}.self_attn", memory, memory + position, memory + position, memory)
        )
    queries = weights("model.query_position_embeddings", "weight")[0][None]
    tokens = queries * 0
    for name in (f"model.decoder.layers.{n}" for n in range(6)):
        tokens = attention(f"{name}.self_attn", tokens, tokens + queries, tokens + queries, tokens)
        tokens = feed_forward(
            name, attention(f"{name}.encoder_attn", tokens, tokens + queries, memory + position, memory)
        )
    tokens = boxes = norm("model.decoder.layernorm", tokens)[0]
    for layer in range(3):
        boxes = linear(f"bbox_predictor.layers.{layer}", boxes.relu() if layer else boxes)
    return linear("class_labels_classifier", tokens).softmax(-1), boxes.sigmoid()


def describe(weights, image, position):
    """DINOv2 (Oquab et al. 2024): by patch, the values of the last attention, which group better than its output."""

    def linear(name, inputs):
        return F.linear(inputs, *weights(name))

    def norm(name, inputs):
        return F.layer_norm(inputs, [384], *weights(name), 1e-6)

    patches = F.conv2d(image, *weights("embeddings.patch_embeddings.projection"), 14).flatten(2).transpose(1, 2)
    tokens = torch.cat([*weights("embeddings", "cls_token"), patches], 1) + position
    *layers, last = (f"encoder.layer.{n}" for n in range(12))
    for name in layers:
        normed = norm(f"{name}.norm1", tokens)
        queries, keys, values = (
            linear(f"{name}.attention.attention.{kind}", normed).reshape(-1, 6, 64).transpose(0, 1)
            for kind in ("query", "key", "value")
        )
        mixed = ((queries / 8 @ keys.transpose(1, 2)).softmax(-1) @ values).transpose(0, 1).reshape(1, -1, 384)
        scales = weights(name, "layer_scale1.lambda1", "layer_scale2.lambda1")
        tokens = tokens + scales[0] * linear(f"{name}.attention.output.dense", mixed)
        hidden = F.gelu(linear(f"{name}.mlp.fc1", norm(f"{name}.norm2", tokens)))
        tokens = tokens + scales[1] * linear(f"{name}.mlp.fc2", hidden)
    return linear(f"{last}.attention.attention.value", norm(f"{last}.norm1", tokens))[0, 1:]


class Graph(torch.nn.Module):
    def __init__(self, function, model):
        super().__init__()
        self.function, self.model = function, model

    def forward(self, *inputs):
        return self.function(self.model, *inputs)


def export(function, model, checkpoint, **inputs):
    """Each input is given as its shape. A size that can vary is a string with an example's size."""
    examples = tuple(
        torch.zeros([int(size) for size in shape], dtype=torch.int64 if name in INDICES else torch.float32)
        for name, shape in inputs.items()
    )
    axes = {
        name: {n: f"{name}{n}" for n, size in enumerate(shape) if isinstance(size, str)}
        for name, shape in inputs.items()
    }
    file = io.BytesIO()
    options = {"input_names": list(inputs), "dynamic_axes": axes, "opset_version": 20, "do_constant_folding": False}
    torch.onnx.export(Graph(function, model).eval(), examples, file, dynamo=False, **options)
    graph = onnx.load_from_string(file.getvalue())
    names = {hashlib.sha256(tensor.numpy().tobytes()).digest(): name for name, tensor in checkpoint.items()}
    for initializer in graph.graph.initializer:
        initializer.doc_string = names[hashlib.sha256(initializer.raw_data).digest()]
        initializer.ClearField("raw_data")
    short = {}
    for node in graph.graph.node:
        node.ClearField("name")
        node.ClearField("doc_string")
        node.output[:] = [
            short.setdefault(name, f"t{len(short)}") if name.startswith("/") else name for name in node.output
        ]
        node.input[:] = [short.get(name, name) for name in node.input]
    onnx.save(graph, GRAPHS / f"{function.__name__}.onnx")


@torch.no_grad()
def main():
    sam = Sam2VideoModel.from_pretrained(SAM, attn_implementation="eager").eval()
    checkpoint = load_file(hf_hub_download(SAM, "model.safetensors"))
    coarse = 1, 256, "32", "24"
    units = {"pixels": ("11", 3, 35, 35), "rows": ("11", 8, 7), "columns": ("11", 8, 7)}
    export(encode, sam, checkpoint, **units, windows=("3", "5"), places=("11",), padding=("3", "5"))
    memory = {"memory": (1, "99", 64), "placed_memory": (1, "99", 64), "memory_turns": (2, "99", 128)}
    export(attend, sam, checkpoint, tokens=(1, "70", 256), turns=(2, "70", 128), **memory)
    levels = {"coarse": coarse, "fine": (1, 32, "128", "96"), "middle": (1, 64, "64", "48")}
    export(decode, sam, checkpoint, **levels, position=coarse, prompts=("3", 256))
    export(memorise, sam, checkpoint, coarse=coarse, mask=(1, 1, "512", "384"))
    export(embed_mask, sam, checkpoint, mask=(1, 1, "128", "96"))
    checkpoint = load_file(hf_hub_download(DETR, "model.safetensors"))
    export(detect, Tensors(checkpoint), checkpoint, image=(1, 3, "320", "480"), position=(1, "150", 256))
    checkpoint = load_file(hf_hub_download(DINO, "model.safetensors"))
    export(describe, Tensors(checkpoint), checkpoint, image=(1, 3, "28", "42"), position=(1, "7", 384))


if __name__ == "__main__":
    main()
