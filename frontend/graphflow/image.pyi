from graphflow._src.image import geometry as _geometry
from graphflow._src.image import resizing as _resizing
from graphflow._src.image.augmentation import random_brightness as random_brightness
from graphflow._src.image.augmentation import random_contrast as random_contrast
from graphflow._src.image.augmentation import random_flip_left_right as random_flip_left_right
from graphflow._src.image.augmentation import random_flip_up_down as random_flip_up_down
from graphflow._src.image.augmentation import random_hue as random_hue
from graphflow._src.image.augmentation import random_jpeg_quality as random_jpeg_quality
from graphflow._src.image.augmentation import random_saturation as random_saturation
from graphflow._src.image.boxes import draw_bounding_boxes as draw_bounding_boxes
from graphflow._src.image.boxes import non_max_suppression as non_max_suppression
from graphflow._src.image.boxes import (
    sample_distorted_bounding_box as sample_distorted_bounding_box,
)
from graphflow._src.image.codecs import adjust_jpeg_quality as adjust_jpeg_quality
from graphflow._src.image.codecs import decode_and_crop_jpeg as decode_and_crop_jpeg
from graphflow._src.image.codecs import decode_bmp as decode_bmp
from graphflow._src.image.codecs import decode_gif as decode_gif
from graphflow._src.image.codecs import decode_image as decode_image
from graphflow._src.image.codecs import decode_jpeg as decode_jpeg
from graphflow._src.image.codecs import decode_png as decode_png
from graphflow._src.image.codecs import encode_jpeg as encode_jpeg
from graphflow._src.image.codecs import encode_png as encode_png
from graphflow._src.image.codecs import extract_jpeg_shape as extract_jpeg_shape
from graphflow._src.image.color import adjust_brightness as adjust_brightness
from graphflow._src.image.color import adjust_contrast as adjust_contrast
from graphflow._src.image.color import adjust_gamma as adjust_gamma
from graphflow._src.image.color import adjust_hue as adjust_hue
from graphflow._src.image.color import adjust_saturation as adjust_saturation
from graphflow._src.image.color import convert_image_dtype as convert_image_dtype
from graphflow._src.image.color import grayscale_to_rgb as grayscale_to_rgb
from graphflow._src.image.color import hsv_to_rgb as hsv_to_rgb
from graphflow._src.image.color import per_image_standardization as per_image_standardization
from graphflow._src.image.color import rgb_to_grayscale as rgb_to_grayscale
from graphflow._src.image.color import rgb_to_hsv as rgb_to_hsv
from graphflow._src.image.color import rgb_to_yiq as rgb_to_yiq
from graphflow._src.image.color import rgb_to_yuv as rgb_to_yuv
from graphflow._src.image.color import yiq_to_rgb as yiq_to_rgb
from graphflow._src.image.color import yuv_to_rgb as yuv_to_rgb
from graphflow._src.image.detection import (
    combined_non_max_suppression as combined_non_max_suppression,
)
from graphflow._src.image.detection import (
    non_max_suppression_overlaps as non_max_suppression_overlaps,
)
from graphflow._src.image.detection import non_max_suppression_padded as non_max_suppression_padded
from graphflow._src.image.detection import (
    non_max_suppression_with_scores as non_max_suppression_with_scores,
)
from graphflow._src.image.geometry import central_crop as central_crop
from graphflow._src.image.geometry import crop_to_bounding_box as crop_to_bounding_box
from graphflow._src.image.geometry import flip_left_right as flip_left_right
from graphflow._src.image.geometry import flip_up_down as flip_up_down
from graphflow._src.image.geometry import pad_to_bounding_box as pad_to_bounding_box
from graphflow._src.image.geometry import (
    resize_image_with_crop_or_pad as resize_image_with_crop_or_pad,
)
from graphflow._src.image.geometry import rot90 as rot90
from graphflow._src.image.geometry import transpose as transpose
from graphflow._src.image.glimpses import extract_glimpse as extract_glimpse
from graphflow._src.image.measures import image_gradients as image_gradients
from graphflow._src.image.measures import psnr as psnr
from graphflow._src.image.measures import sobel_edges as sobel_edges
from graphflow._src.image.measures import ssim as ssim
from graphflow._src.image.measures import ssim_multiscale as ssim_multiscale
from graphflow._src.image.measures import total_variation as total_variation
from graphflow._src.image.resizing import ResizeMethod as ResizeMethod
from graphflow._src.image.resizing import crop_and_resize as crop_and_resize
from graphflow._src.image.resizing import resize_area as resize_area
from graphflow._src.image.resizing import resize_bicubic as resize_bicubic
from graphflow._src.image.resizing import resize_bilinear as resize_bilinear
from graphflow._src.image.resizing import resize_image_with_pad as resize_image_with_pad
from graphflow._src.image.resizing import resize_images as resize_images
from graphflow._src.image.resizing import resize_nearest_neighbor as resize_nearest_neighbor
from graphflow._src.ops.blocks import extract_image_patches as extract_image_patches
from graphflow._src.ops.blocks import extract_patches as extract_patches
from graphflow._src.ops.encodings import is_jpeg as is_jpeg
from graphflow._src.ops.random import random_crop as random_crop

resize = _resizing.resize_images
resize_with_crop_or_pad = _geometry.resize_image_with_crop_or_pad
transpose_image = _geometry.transpose
